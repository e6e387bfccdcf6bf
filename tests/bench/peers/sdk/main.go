// Command sdk makes set-provider-id's decision with deckhouse/module-sdk, for comparison.
package main

import (
	"github.com/deckhouse/module-sdk/pkg/app"

	_ "github.com/hookset/hookset/tests/bench/peers/sdk/hooks"
)

func main() { app.Run() }
