package result

// Kind is how the text of a value is to be read.
type Kind string

// The kinds. Text covers every type that has no kind of its own.
const (
	Text      Kind = "text"
	Bool      Kind = "bool"
	Int       Kind = "int"
	Float4    Kind = "float4"
	Float8    Kind = "float8"
	Numeric   Kind = "numeric"
	Bytes     Kind = "bytes"
	JSON      Kind = "json"
	Timestamp Kind = "timestamp" // timestamptz
)

// Column describes one position in a row.
type Column struct {
	Name string `json:"name"`
	// Type is PostgreSQL's name for the type; for a domain, that of its base type.
	Type string `json:"type"`
	// Kind is that of the value or, in an array, of its elements.
	Kind Kind `json:"kind"`
	// Delimiter separates the elements of an array. It is empty for other types.
	Delimiter string `json:"delimiter,omitempty"`
}

// Delta is the difference between two states of a result.
type Delta struct {
	Deleted, Inserted []Row
	// For an ordered result: ascending indexes in the old and in the new list.
	DeletedAt, InsertedAt []uint32
}

// Empty reports whether the two states are equal.
func (d *Delta) Empty() bool { return len(d.Deleted)+len(d.Inserted) == 0 }

// Size is the number of bytes that the delta's rows take.
func (d *Delta) Size() int { return Size(d.Deleted) + Size(d.Inserted) }
