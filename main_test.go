package sagalog_test

import (
	"testing"

	"github.com/sagalog/sagalog/internal/test/storetest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

func TestMain(m *testing.M) {
	storetest.Main(m, map[string]testenv.Child{"order": runOrder, "worker": runWorker})
}
