// Package pgreactive is the Go client of pgreactive: rows that stay current.
//
// [Client.Watch] follows a subscription through network faults and server
// restarts, and [Live.Updates] reports its rows and what changed in them.
package pgreactive

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"iter"
	"math"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// Config holds a client's settings. The zero value suits a server without tokens.
type Config struct {
	// Token is a JWT. Streams end for good when it expires.
	Token string
	// TokenFunc is used in place of Token. It is asked before every call and
	// reconnection, so it should keep a token until that is about to expire.
	TokenFunc func(context.Context) (string, error)
	// TLS turns TLS on, and replaces its defaults.
	TLS *tls.Config
	// Debounce is how long notify mode gathers invalidations before it fetches. Default: 50 ms.
	Debounce time.Duration
	// HeartbeatTimeout is the silence after which a stream is taken for dead. Default: 40 s.
	HeartbeatTimeout time.Duration
	// DialOptions are passed to gRPC after the client's own.
	DialOptions []grpc.DialOption
}

// Arguments are the text values of a template's parameters, by name.
type Arguments map[string]string

// Definition is the argument of [Client.Subscribe].
type Definition = pb.SubscribeRequest

// Client is a connection to the service. It is safe for concurrent use.
type Client struct {
	config Config
	conn   *grpc.ClientConn
	stub   pb.LiveQueryServiceClient
	open   context.Context // ends at Close
	close  context.CancelFunc
}

// NewClient returns a client of the gRPC listener at address. It connects on first use.
//
// "host:port" uses TLS unless the host is loopback, so that a token does not cross
// a network in the clear by accident. The prefixes "http://" and "https://" force the choice.
func NewClient(address string, config Config) (*Client, error) {
	target, transport, err := parseAddress(address, config.TLS)
	if err != nil {
		return nil, err
	}
	// gRPC's own wait grows to two minutes, which would outlast the back-off of a stream.
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = firstRetryDelay, longestRetryDelay
	conn, err := grpc.NewClient(target, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 20 * time.Second}),
		// The server's flags bound the size of a message.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// A ping closes a dead connection, which a new stream would otherwise reuse.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}),
	}, config.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("address %q: %w", address, err)
	}
	config.Debounce = cmp.Or(config.Debounce, 50*time.Millisecond)
	config.HeartbeatTimeout = cmp.Or(config.HeartbeatTimeout, 40*time.Second)
	client := &Client{config: config, conn: conn, stub: pb.NewLiveQueryServiceClient(conn)}
	client.open, client.close = context.WithCancel(context.Background())
	return client, nil
}

func parseAddress(address string, config *tls.Config) (string, credentials.TransportCredentials, error) {
	target, plain := strings.CutPrefix(address, "http://")
	target, secure := strings.CutPrefix(target, "https://")
	host, _, err := net.SplitHostPort(target)
	switch {
	case err != nil:
		return "", nil, fmt.Errorf("address %q is not host:port", address)
	case plain && config != nil:
		return "", nil, fmt.Errorf("address %q asks for plain text, but TLS is configured", address)
	case plain, !secure && config == nil && (host == "localhost" || net.ParseIP(host).IsLoopback()):
		return target, insecure.NewCredentials(), nil
	}
	return target, credentials.NewTLS(config), nil
}

// Close ends the client's live queries and its connection.
func (c *Client) Close() error {
	c.close()
	return c.conn.Close()
}

// Subscribe registers a query. The same definition again changes nothing. Admins only.
func (c *Client) Subscribe(ctx context.Context, definition *Definition) (*pb.Subscription, error) {
	response, err := call(ctx, c, c.stub.Subscribe, definition)
	return response.GetSubscription(), err
}

// Unsubscribe removes a subscription, and reports whether it existed. Admins only.
func (c *Client) Unsubscribe(ctx context.Context, queryID string) (bool, error) {
	response, err := call(ctx, c, c.stub.Unsubscribe, &pb.UnsubscribeRequest{QueryId: queryID})
	return response.GetExisted(), err
}

// Subscriptions yields every subscription in the order of their ids, or stops at an error. Admins only.
func (c *Client) Subscriptions(ctx context.Context) iter.Seq2[*pb.Subscription, error] {
	return func(yield func(*pb.Subscription, error) bool) {
		for token := ""; ; {
			page, err := call(ctx, c, c.stub.ListSubscriptions, &pb.ListSubscriptionsRequest{PageSize: 1000, PageToken: token})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, subscription := range page.GetSubscriptions() {
				if !yield(subscription, nil) {
					return
				}
			}
			if token = page.GetNextPageToken(); token == "" {
				return
			}
		}
	}
}

// Fetch returns the current rows of a subscription, once.
func (c *Client) Fetch(ctx context.Context, queryID string, arguments Arguments) (Rows, error) {
	loaded, err := c.fetch(ctx, queryID, arguments, func() {})
	if err != nil {
		return Rows{}, err
	}
	return loaded.rows, nil
}

// fetch calls progress at each chunk.
func (c *Client) fetch(ctx context.Context, queryID string, arguments Arguments, progress func()) (*result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := call(ctx, c, c.stub.Fetch, &pb.FetchRequest{QueryId: queryID, Arguments: arguments})
	if err != nil {
		return nil, err
	}
	var chunks assembler
	for {
		response, err := stream.Recv()
		if err != nil {
			return nil, explain(ctx, err)
		}
		progress()
		if loaded := chunks.add(response.GetSnapshot()); loaded != nil {
			return loaded, nil
		}
	}
}

// call makes one call with the current token.
func call[Request, Response any](
	ctx context.Context, c *Client,
	method func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (response Response, err error) {
	token := c.config.Token
	if c.config.TokenFunc != nil {
		if token, err = c.config.TokenFunc(ctx); err != nil {
			return response, unavailable(ReasonTokenUnavailable, fmt.Errorf("get a token: %w", err))
		}
	}
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	if response, err = method(ctx, request); err != nil {
		return response, explain(ctx, err)
	}
	return response, nil
}
