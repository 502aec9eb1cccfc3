// Package s3test starts MinIO for tests. It listens on loopback, and its keys
// are static, so that no client looks for credentials anywhere else.
package s3test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sagalog/sagalog/internal/test/anchortest"
	"github.com/sagalog/sagalog/internal/test/testenv"
)

const accessKey, secretKey = "sagalog-test", "sagalog-test-secret"

// Env returns all the AWS variables that a client under test may have.
func Env() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_MAX_ATTEMPTS": "1",
	}
}

// Isolate replaces the AWS variables of this process with [Env]. TestMain calls it.
func Isolate() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
	for name, value := range Env() {
		_ = os.Setenv(name, value)
	}
}

// A Server is a running MinIO.
type Server struct {
	*anchortest.Service
	Client *s3.Client // with every right
}

// Start starts a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	program, dir := testenv.Program(t, "minio"), t.TempDir()
	service := anchortest.StartService(t, "/minio/health/cluster", func(address string) *exec.Cmd {
		cmd := exec.Command(program, "server", "--quiet", "--address", address, "--certs-dir", dir+"/certs", dir+"/data")
		cmd.Env = []string{
			"HOME=" + dir, "MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey,
			"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off", "MINIO_DRIVE_SYNC=off",
			"MINIO_CI_CD=on", // takes a folder on the system's own disk, and little memory
			"PATH=" + os.Getenv("PATH"),
		}
		return cmd
	})
	return &Server{service, s3.New(s3.Options{
		BaseEndpoint: &service.URL, Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
		HTTPClient:  &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	})}
}

// NewBucket creates a bucket, with or without Object Lock.
func (s *Server) NewBucket(t testing.TB, name string, locked bool) {
	t.Helper()
	_, err := s.Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name, ObjectLockEnabledForBucket: aws.Bool(locked)})
	testenv.Must(t, err)
}
