package pgreactive

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"google.golang.org/grpc/codes"
)

func (c *Client) retries(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	switch failure.Reason {
	case "QUERY_FAILED", "MISSING_PRIVILEGE":
		return true
	case "TOKEN_EXPIRED":
		return c.config.TokenFunc != nil
	case "": // a broken connection or a proxy, which report many codes
		return failure.Code != codes.Unauthenticated && failure.Code != codes.PermissionDenied && failure.Code != codes.Unimplemented
	}
	return failure.Code == codes.Unavailable
}

const (
	firstRetryDelay   = 100 * time.Millisecond
	longestRetryDelay = 5 * time.Second
)

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: firstRetryDelay, MaxInterval: longestRetryDelay, Multiplier: 2, RandomizationFactor: 0.5,
	}
}

// pause reports whether the delay passed before ctx ended.
func pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
