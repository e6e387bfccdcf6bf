// Package backoff is the file in which a hook notes, from one run to the next, what has to wait.
// A file that is lost or damaged counts as empty, which only makes the next try come early.
package backoff

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"os"
	"time"
	"unsafe"
)

// These are what can wait.
const (
	Write   = "write"
	Attempt = "attempt"
	Tick    = "tick"
	// Turn is for what a run has left to a later one.
	Turn = "turn"
)

// A Subject is one thing that waits.
type Subject struct {
	// Type is one of the constants above.
	Type       string `json:"type"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Part is a write's subresource, or the binding of an attempt's object.
	Part string `json:"part,omitempty"`
}

// A Key stands for a Subject in a Table. Its lowest bit is set for a Write.
type Key uint64

// Key is a checksum, which keeps the file small.
func (s Subject) Key() Key {
	key := Key(Sum(0, s.Type, s.APIVersion, s.Kind, s.Namespace, s.Name, s.Part)) << 1
	if s.Type == Write {
		key |= 1
	}
	return key
}

// IsWrite reports whether the Subject's Type is Write.
func (k Key) IsWrite() bool { return k&1 == 1 }

// A Wait is how often something has been tried, and when it may be tried again.
type Wait struct {
	Tries int       `json:"tries"`
	Until time.Time `json:"until"`
	// Error is that of an attempt.
	Error string `json:"error,omitempty"`
}

// An Entry is a Wait that holds until it Expires, or until what the Digest covers has changed.
type Entry struct {
	Wait
	// Digest is 0 in a replay, and then matches any other.
	Digest  uint64
	Expires time.Time
}

// A Recorded wait has no digest, since that may cover credentials, which a replay does not have either.
type Recorded struct {
	Subject
	Wait
}

// A Table is the content of the file.
type Table map[Key]Entry

// TableOf returns the Table on which a run at the given time decides as the recorded one did.
func TableOf(recorded []Recorded, now time.Time) Table {
	table := Table{}
	for _, r := range recorded {
		table[r.Key()] = Entry{Wait: r.Wait, Expires: now.Add(time.Hour)}
	}
	return table
}

// Lookup returns the zero Wait unless there is one for this digest.
func (t Table) Lookup(key Key, digest uint64) Wait {
	if entry := t[key]; entry.Digest == digest || entry.Digest == 0 {
		return entry.Wait
	}
	return Wait{}
}

// Sum continues a checksum with some texts. It takes a word at a time, since hash/fnv would add 2% to a run with many writes.
func Sum(sum uint64, texts ...string) uint64 {
	for _, text := range texts {
		last := uint64(len(text))
		for ; len(text) >= wordSize; text = text[wordSize:] {
			sum = mix(sum, binary.LittleEndian.Uint64([]byte(text[:wordSize])))
		}
		for i := range len(text) {
			last = bits.RotateLeft64(last, 8) ^ uint64(text[i])
		}
		sum = mix(sum, last)
	}
	return sum
}

func mix(sum, word uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(sum^word^goldenRatio, goldenRatio)
	return high ^ low
}

// In the file, an entry is six words and its error. The checksum of all entries comes last.
const (
	wordSize  = 8
	entrySize = 6 * wordSize
)

// Read returns the entries that have not expired.
func Read(path string, now time.Time) Table {
	content, _ := os.ReadFile(path) // a file that cannot be read is a lost one
	end := len(content) - wordSize
	if end < 0 || binary.LittleEndian.Uint64(content[end:]) != checksumOf(content[:end]) {
		return Table{}
	}
	table := make(Table, end/entrySize)
	for rest := content[:end]; len(rest) >= entrySize; {
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(rest[i*wordSize:]) }
		length := entrySize + min(word(5), uint64(len(rest)-entrySize))
		wait := Wait{Tries: int(word(2)), Until: time.UnixMilli(int64(word(3))).UTC(), Error: string(rest[entrySize:length])}
		if expires := time.UnixMilli(int64(word(4))); now.Before(expires) {
			table[Key(word(0))] = Entry{wait, word(1), expires}
		}
		rest = rest[length:]
	}
	return table
}

func checksumOf(content []byte) uint64 {
	return Sum(0, unsafe.String(unsafe.SliceData(content), len(content)))
}

// Rows are encoded, as in the file. Thousands of them cost far less than in a Table.
type Rows []byte

// NewRows has room for a number of rows.
func NewRows(count int) Rows { return make(Rows, 0, count*entrySize+wordSize) }

// Add appends a row.
func (r *Rows) Add(key Key, e Entry) {
	for _, word := range [...]uint64{uint64(key), e.Digest, uint64(e.Tries), uint64(e.Until.UnixMilli()), uint64(e.Expires.UnixMilli()), uint64(len(e.Error))} {
		*r = binary.LittleEndian.AppendUint64(*r, word)
	}
	*r = append(*r, e.Error...)
}

// Write stores the Table after some further rows. It overwrites the file in place, because creating, truncating
// or renaming one adds a tenth to a small run.
func (t Table) Write(path string, rows Rows) error {
	for key, entry := range t {
		rows.Add(key, entry)
	}
	content := binary.LittleEndian.AppendUint64(rows, checksumOf(rows))
	flags := os.O_WRONLY | os.O_CREATE
	if info, err := os.Stat(path); err == nil && info.Size() > int64(len(content)) {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
