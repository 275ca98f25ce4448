package operator

import (
	"fmt"
	"io"

	"github.com/go-logr/zapr"
	uberzap "go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"gopkg.in/natefinch/lumberjack.v2"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// A log file and its predecessors take at most 400 MB.
const (
	logFileMegabytes = 100
	oldLogFiles      = 3
)

func startLogging(stdout io.Writer, options zap.Options, settings config.Logging) error {
	raw, err := newLogger(stdout, options, settings)
	if err != nil {
		return err
	}
	logger := redact.Logger(zapr.NewLogger(raw), nil)
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}

func newLogger(stdout io.Writer, options zap.Options, settings config.Logging) (*uberzap.Logger, error) {
	logger := loggerTo(stdout, options, settings.StdoutEncoder)
	if settings.File == "" {
		return logger, nil
	}
	file := &lumberjack.Logger{Filename: settings.File, MaxSize: logFileMegabytes, MaxBackups: oldLogFiles}
	// An empty write opens the file.
	if _, err := file.Write(nil); err != nil {
		return nil, fmt.Errorf("--log-file-path: %w: give a file on a writable volume", err)
	}
	second := loggerTo(file, options, settings.FileEncoder).Core()
	return logger.WithOptions(uberzap.WrapCore(func(first zapcore.Core) zapcore.Core { return zapcore.NewTee(first, second) })), nil
}

func loggerTo(out io.Writer, options zap.Options, encoder string) *uberzap.Logger {
	choices := []zap.Opts{zap.UseFlagOptions(&options), zap.WriteTo(out)}
	times := func(c *zapcore.EncoderConfig) { c.EncodeTime = options.TimeEncoder }
	switch encoder {
	case "json":
		choices = append(choices, zap.JSONEncoder(times))
	case "console":
		choices = append(choices, zap.ConsoleEncoder(times))
	}
	return zap.NewRaw(choices...)
}
