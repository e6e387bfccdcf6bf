package runfiles

import (
	bindingcontext "github.com/flant/shell-operator/pkg/hook/binding_context"
	"github.com/flant/shell-operator/pkg/hook/types"
)

// ScheduleContext returns the context that the operator makes when a schedule fires, without its snapshots.
func ScheduleContext(schedule types.ScheduleConfig) bindingcontext.BindingContext {
	c := bindingcontext.BindingContext{Binding: schedule.BindingName}
	c.Metadata.BindingType = types.Schedule
	c.Metadata.Group = schedule.Group
	c.Metadata.IncludeSnapshots = schedule.IncludeSnapshotsFrom
	return c
}
