package wire

import (
	"slices"
	"sync"
	"weak"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/result"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// chunkBytes is well under the 1 MiB that the API promises, so that the client decodes while the server encodes.
const chunkBytes = 256 << 10

// chunk is the content of one Snapshot message.
type chunk struct {
	bytes []byte
	next  int // the index of the first row after it
}

// chunkCache lets the streams of a snapshot share its chunks. It does not keep them alive,
// so a result is not held in memory twice, and a stalled reader pins only what it is sending.
type chunkCache struct {
	slots sync.Map // by the index of a chunk's first row
}

type chunkSlot struct {
	mutex sync.Mutex
	chunk weak.Pointer[chunk]
}

func (e Encoder) sendSnapshot(event *feed.Event, envelope proto.Message, field byte, send func(*Message) error) error {
	head, err := proto.Marshal(envelope)
	if err != nil {
		return err
	}
	head = slices.Clip(appendTag(head, field, protowire.BytesType))
	cache := event.Encoded(func(*feed.Event) any { return new(chunkCache) }).(*chunkCache)
	for first := 0; ; {
		chunk, err := cache.load(e, event, first)
		if err != nil {
			return err
		}
		prefix := protowire.AppendVarint(head, uint64(len(chunk.bytes)))
		if err := send(&Message{parts: mem.BufferSlice{mem.SliceBuffer(prefix), mem.SliceBuffer(chunk.bytes)}}); err != nil {
			return err
		}
		if first = chunk.next; first == len(event.Rows) {
			return nil
		}
	}
}

func (c *chunkCache) load(encoder Encoder, event *feed.Event, first int) (*chunk, error) {
	entry, _ := c.slots.LoadOrStore(first, new(chunkSlot))
	slot := entry.(*chunkSlot)
	slot.mutex.Lock()
	defer slot.mutex.Unlock()
	if cached := slot.chunk.Value(); cached != nil {
		return cached, nil
	}
	encoded, err := encoder.encodeChunk(event, first)
	slot.chunk = weak.Make(encoded)
	return encoded, err
}

func (e Encoder) encodeChunk(event *feed.Event, first int) (_ *chunk, err error) {
	rows := event.Rows[first:]
	dst := make([]byte, 0, chunkCapacity(rows, event.Columns))
	if first == 0 {
		if dst, err = (proto.MarshalOptions{}).MarshalAppend(dst, &pb.Snapshot{Columns: Columns(event.Columns), Ordered: event.Ordered}); err != nil {
			return nil, err
		}
	}
	for i, row := range rows {
		before := len(dst)
		if i > 0 && before+len(row) > chunkBytes { // spares encoding a large row twice
			return &chunk{bytes: dst, next: first + i}, nil
		}
		var size int
		if dst, size = appendRow(dst, snapshotRows, row, event.Columns); size > e.MaxRowBytes {
			return nil, e.rowTooLarge(size)
		}
		if i > 0 && len(dst) > chunkBytes {
			return &chunk{bytes: dst[:before], next: first + i}, nil
		}
	}
	return &chunk{bytes: appendVarint(dst, snapshotLast, 1), next: len(event.Rows)}, nil
}

// chunkCapacity fits a small result closely, and leaves a full chunk room for the row that overruns it.
func chunkCapacity(rows []result.Row, columns []result.Column) int {
	const full = chunkBytes + 8<<10
	size := 32 * len(columns)
	for _, row := range rows {
		if size += estimate(len(row), 1, columns); size > full {
			return full
		}
	}
	return size
}
