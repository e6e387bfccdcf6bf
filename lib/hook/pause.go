package hook

const (
	pausedAnnotation = "hookset.io/paused"
	pausedReason     = "Paused"
)

func pausedField() Path { return Field("metadata", "annotations", pausedAnnotation) }

// needPause leaves the annotation guarded, so that a pause also stops a write that is on its way.
func (w *Watch) needPause() { w.needAnnotation(pausedField()) }

// isPaused takes any value for a yes, such as an empty one or a reason, unless that value says no.
func (o Object) isPaused() bool {
	value := o.within(pausedField())
	if !value.Exists() {
		return false
	}
	isOn, err := ParseSwitch(value.Str)
	return isOn || err != nil
}

func pausedCondition() Condition {
	return Condition{Type: "Ready", Status: "Unknown", Reason: pausedReason, Message: "reconciling is paused by the annotation " + pausedAnnotation}
}
