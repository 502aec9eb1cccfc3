package cli

import (
	"path/filepath"
	"testing"

	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/s3test"
	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestBucketAndWitnessAsAnchors(t *testing.T) {
	t.Parallel()
	server, witness := s3test.Start(t), anchortest.StartWitness(t)
	server.NewBucket(t, "locked", true)
	server.NewBucket(t, "unlocked", false)
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			key, path := anchortest.NewKey(t, "example.com/"+kind), filepath.Join(t.TempDir(), "seal.key")
			testenv.Must(t, key.Save(path))
			witness.Admit(key.Public())
			env := s3test.Env()
			env["AWS_ENDPOINT_URL"], env["KIND"], env["WITNESS"] = server.URL, kind, witness.URL+"#"+witness.Key
			env["SAGALOG_KEY"], env["SAGALOG_PUBKEY"] = path, path+".pub"
			runScript(t, storetest.New(t, kind), "testdata/anchors/remote.txtar", env)
		})
	}
}
