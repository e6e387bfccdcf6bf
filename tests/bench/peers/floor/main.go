// Command floor only reads the binding context: no Go hook can cost less.
package main

import "os"

func main() {
	if _, err := os.ReadFile(os.Getenv("BINDING_CONTEXT_PATH")); err != nil {
		panic(err)
	}
}
