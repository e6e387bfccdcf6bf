package testoperator

import (
	"cmp"
	"os"
	"path"
	"sync"
	"testing"
)

// These are the builds of shell-operator, each by its path in the folder that tests/setup.sh fills.
const (
	Stock   = "shell-operator"
	Hookset = "hookset-operator"
	// Oldest is the stock operator of the module tests/operators.
	Oldest = "oldest/shell-operator"
)

// chosen has what Use was given, by the name of the test.
var chosen sync.Map

// Use chooses the operator of a test and its subtests.
func Use(t testing.TB, build string) {
	chosen.Store(t.Name(), build)
	t.Cleanup(func() { chosen.Delete(t.Name()) })
}

// buildOf returns what a test has chosen, or else what HOOKSET_TEST_OPERATOR asks for, or else Stock.
func buildOf(t testing.TB) string {
	for test := t.Name(); test != "."; test = path.Dir(test) {
		if build, isChosen := chosen.Load(test); isChosen {
			return build.(string)
		}
	}
	return cmp.Or(os.Getenv("HOOKSET_TEST_OPERATOR"), Stock)
}

// Under returns a test's operator as hookctl names it: Stock or Hookset.
func Under(t testing.TB) string { return path.Base(buildOf(t)) }
