package server

import (
	"compress/gzip"
	"fmt"
	"io"

	"connectrpc.com/connect"
	"connectrpc.com/vanguard"
)

// withBoundedGzip limits what a request may unpack to. The transcoder sets no limit, and unpacks before any token is checked.
func withBoundedGzip() vanguard.TranscoderOption {
	return vanguard.WithCompression(vanguard.CompressionGzip,
		func() connect.Compressor { return gzip.NewWriter(io.Discard) },
		func() connect.Decompressor { return new(boundedGzipReader) })
}

type boundedGzipReader struct {
	gzip.Reader
	unpacked int
}

func (b *boundedGzipReader) Reset(packed io.Reader) error {
	b.unpacked = 0
	return b.Reader.Reset(packed)
}

func (b *boundedGzipReader) Read(buffer []byte) (int, error) {
	count, err := b.Reader.Read(buffer)
	if b.unpacked += count; b.unpacked > maxRequestBytes {
		return 0, connect.NewError(connect.CodeResourceExhausted, fmt.Errorf("the request unpacks to more than %d bytes", maxRequestBytes))
	}
	return count, err
}
