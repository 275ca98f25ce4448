// Command raykeeper-server keeps the history of Ray's clusters and jobs, and serves that, the API and the web console.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	// These are the stores that --store can name.
	_ "gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"

	// The image holds no certificate authorities, and the clouds' endpoints need them.
	_ "golang.org/x/crypto/x509roots/fallback"

	"github.com/raykeeper/raykeeper/internal/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := server.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}
