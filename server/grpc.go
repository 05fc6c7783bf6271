package server

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // for the clients that compress
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"github.com/pgreactive/pgreactive/server/wire"
)

const (
	pingIdlePeerAfter = 30 * time.Second
	pingTimeout       = 20 * time.Second
	minClientPing     = 5 * time.Second
	// Requests are small, and each connection keeps its read buffer.
	readBufferBytes = 4 << 10
	maxRequestBytes = 4 << 20
	maxHeaderBytes  = 64 << 10
)

func (s *Server) grpcTransport() (transport, error) {
	options := []grpc.ServerOption{
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingIdlePeerAfter, Timeout: pingTimeout, MaxConnectionAge: s.config.MaxConnectionAge}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minClientPing, PermitWithoutStream: true}),
		grpc.ReadBufferSize(readBufferBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
	}
	if s.certificate != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.certificate.tlsConfig())))
	}
	server := s.newAPIServer(options...)
	return transportOfGRPC(server), registerReflection(server)
}

func (s *Server) newAPIServer(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.ForceServerCodecV2(wire.NewCodec()),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.StreamInterceptor(s.interceptStream),
	)...)
	server.RegisterService(s.interceptedService(), s.newService())
	grpc_health_v1.RegisterHealthServer(server, s.health)
	return server
}

func transportOfGRPC(server *grpc.Server) transport {
	return transport{serve: server.Serve, drain: func(ctx context.Context) {
		defer context.AfterFunc(ctx, server.Stop)()
		server.GracefulStop()
	}}
}
