package main

import (
	"testing"

	"github.com/hookset/hookset/lib/hooktest"
)

// These were made under the real operator, and stand for what users have stored.
func TestRecordingsOfFormat2(t *testing.T) { hooktest.Replay(t, ".", "testdata/format-2") }
