package operator

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap/zapcore"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/raykeeper/raykeeper/internal/operator/config"
)

func TestLogFileHasItsOwnFormat(t *testing.T) {
	options := zap.Options{TimeEncoder: zapcore.RFC3339TimeEncoder}
	for _, settings := range []config.Logging{{StdoutEncoder: "console"}, {FileEncoder: "console"}} {
		var stdout strings.Builder
		settings.File = filepath.Join(t.TempDir(), "new", "operator.log")
		logger, err := newLogger(&stdout, options, settings)
		if err != nil {
			t.Fatal(err)
		}
		logger.Info("hello")
		file, err := os.ReadFile(settings.File)
		if err != nil {
			t.Fatal(err)
		}
		for encoder, text := range map[string]string{settings.StdoutEncoder: stdout.String(), settings.FileEncoder: string(file)} {
			if !strings.Contains(text, "hello") || json.Valid([]byte(text)) == (encoder == "console") {
				t.Errorf("%+v: the encoder %q wrote %q", settings, encoder, text)
			}
		}
		_, err = newLogger(io.Discard, options, config.Logging{File: settings.File + "/below-a-file"})
		if err == nil || !strings.Contains(err.Error(), "--log-file-path") {
			t.Errorf("got %v, want the flag named", err)
		}
	}
}
