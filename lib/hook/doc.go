// Package hook is for writing hooks for shell-operator and addon-operator in Go.
//
// shell-operator watches objects, and runs a hook when they change. A hook is an executable that reads
// the objects from a file, and writes the changes that it wants, called operations, to another.
// The operator sends those to the API server, so a hook needs no client, cache or credentials.
//
// Pass a [Hook] to [Main]. Its Setup turns settings, which are environment variables, into a [Job]:
//
//   - Each [Watch] names some objects, and the fields of them that the hook decides from.
//   - Run reads the objects from an [Input], and asks for changes with [Output.Update].
//   - Writes are the permissions that those changes need.
//
// Run follows three rules:
//
//   - Decide from state. Run gets all objects each time, and asks for nothing if they are right.
//   - Watch every field that you decide from. An Update is dropped if one has changed meanwhile.
//   - Return an error only if the whole run is wrong, since nothing is written then.
//
// Go on from there:
//
//   - One object at a time, only where needed, and each with its own failures: [Reconcile] and [Lookup].
//   - Objects as structs: [FieldsOf], [Decode] and [Output.SetStatus].
//   - An operator: [Own] keeps children; also [Output.SetCondition], [Output.Event] and [Output.AddFinalizer].
//   - Time and outside systems: [Output.RunAt] and [Output.Attempt].
//   - Webhooks: [Admission] and [Conversion].
//   - Credentials: [Watch.Sensitive] and [Setting.Secret] keep them out of logs and recordings.
//   - Tests without a cluster: package hooktest.
//
// Structs may gain fields, so write their literals with keys.
package hook
