package backoff

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestFileKeepsWhatHasNotExpiredAndNothingOfADamagedOne(t *testing.T) {
	path, now := filepath.Join(t.TempDir(), "file"), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	write := func(table Table) {
		if err := table.Write(path, nil); err != nil {
			t.Fatal(err)
		}
	}
	wait := Wait{Tries: 3, Until: now.Add(time.Second), Error: "503"}
	write(Table{1: {wait, 7, now.Add(time.Minute)}, 2: {wait, 7, now}, 3: {wait, 7, now.Add(time.Minute)}})
	if table := Read(path, now); len(table) != 2 || table.Lookup(1, 7) != wait || table.Lookup(1, 8) != (Wait{}) {
		t.Errorf("got %v", table)
	}

	write(Table{1: {wait, 7, now.Add(time.Minute)}})
	content, err := os.ReadFile(path)
	if table := Read(path, now); err != nil || len(table) != 1 {
		t.Fatalf("after a shorter table: got %v and %v", table, err)
	}
	for i := range content {
		flipped := append([]byte{}, content...)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{content[:i], flipped} {
			if err := os.WriteFile(path, damaged, 0o600); err != nil || len(Read(path, now)) > 0 {
				t.Fatalf("damage at byte %d gives %v and %v", i, Read(path, now), err)
			}
		}
	}
}

func TestSimilarSubjectsHaveKeysOfTheirOwn(t *testing.T) {
	seen := map[Key]Subject{}
	for i := range 100_000 {
		name := fmt.Sprint("node-", i)
		for _, subject := range []Subject{{Name: name}, {Namespace: name}, {Namespace: name[:2], Name: name[2:]}, {Name: name + "\x00"}} {
			if other, exists := seen[subject.Key()]; exists {
				t.Fatalf("%+v has the key of %+v", subject, other)
			}
			seen[subject.Key()] = subject
		}
	}
}
