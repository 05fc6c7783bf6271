package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
)

const (
	notificationResponse = 'A'
	// headerBytes are a message's type and length.
	headerBytes = 5
)

// link is one connection. The proxy's mutex guards what changes.
type link struct {
	proxy          *Proxy
	client, server net.Conn

	kind              Which
	forgotten, closed bool
}

func (l *link) close() {
	l.closed = true
	_, _ = l.client.Close(), l.server.Close() // they fail only if they are closed
}

// pass delivers data once the network allows, and then the end of the connection if err is set. It reports whether to go on.
func (l *link) pass(to net.Conn, data []byte, err error) bool {
	p := l.proxy
	p.mutex.Lock()
	for (p.partitioned || l.forgotten) && !l.closed {
		p.changed.Wait()
	}
	p.mutex.Unlock()
	if _, refused := to.Write(data); refused == nil && err == nil {
		return true
	}
	p.change(l.close)
	return false
}

func (l *link) forwardRequests() {
	for buffer := make([]byte, 32<<10); ; {
		n, err := l.client.Read(buffer)
		if bytes.Contains(buffer[:n], []byte("LISTEN ")) {
			l.proxy.change(func() { l.kind = Listening })
		}
		if !l.pass(l.server, buffer[:n], err) {
			return
		}
	}
}

func (l *link) forwardResponses() {
	var messages []byte
	for reader := bufio.NewReaderSize(l.server, 32<<10); ; {
		header, err := reader.Peek(headerBytes)
		if err == nil {
			start, size := len(messages), 1+int(binary.BigEndian.Uint32(header[1:]))
			messages = slices.Grow(messages, size)[:start+size]
			if _, err = io.ReadFull(reader, messages[start:]); err != nil || (messages[start] == notificationResponse && l.loseNotification()) {
				messages = messages[:start]
			}
		}
		if err == nil && reader.Buffered() > 0 && len(messages) < reader.Size() {
			continue
		}
		if !l.pass(l.client, messages, err) {
			return
		}
		messages = messages[:0]
	}
}

func (l *link) loseNotification() (lost bool) {
	l.proxy.change(func() {
		if lost = l.proxy.deaf; lost {
			l.proxy.dropped++
		}
	})
	return lost
}
