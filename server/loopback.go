package server

import (
	"context"
	"fmt"
	"net"
	"net/url"

	"github.com/pgreactive/pgreactive/server/access"
)

// listenOn checks the address before it binds, so that an open server is never reachable from outside.
func listenOn(ctx context.Context, address string, loopbackOnly bool) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if loopbackOnly && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and without a JWT setting anyone who connects can read the database: "+
			"set --jwt-secret or --jwks-url, or listen on 127.0.0.1", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}

// admitsHost keeps a web page from reaching a server without tokens by pointing its own name at loopback.
func (s *Server) admitsHost(hostAndPort string) bool {
	if s.config.Access.NeedsTokens() {
		return true
	}
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return access.IsLoopback(host) || s.certificate != nil && s.certificate.covers(host)
}

const foreignHostMessage = "without a JWT setting the server answers only to localhost and loopback addresses"
