package ray

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// NewRemoteGCS returns a client of the GCS that dial reaches. Any TLS is left to dial.
func NewRemoteGCS(dial func(context.Context) (net.Conn, error), options ...Option) (*GCS, error) {
	conn, err := grpc.NewClient("passthrough:///gcs",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithUnaryInterceptor(accessOf(options).intercept),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)),
	)
	if err != nil {
		return nil, err
	}
	return &GCS{conn: conn}, nil
}
