// Command borrower is a user's hook that speaks the protocol itself, and takes only a function and a type from this module.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/hookset/hookset/lib/hook"
	"github.com/hookset/hookset/lib/names"
)

func main() {
	if slices.Contains(os.Args, "--config") {
		fmt.Println("{configVersion: v1, onStartup: 1}")
		return
	}
	name, _ := names.Subdomain("run")
	file, err := os.OpenFile(os.Getenv("RAN"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, hook.Ref{Kind: "a", Name: name})
	}
	if err != nil {
		log.Fatal(err)
	}
}
