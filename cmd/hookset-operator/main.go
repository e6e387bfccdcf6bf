// Command hookset-operator runs hooks as shell-operator does, faster, and with probes, Events and leader election.
package main

import "github.com/hookset/hookset/lib/operatorcmd"

func main() { operatorcmd.Main() }
