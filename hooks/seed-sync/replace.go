package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
)

// replaceGrace lets a replacement end after the run's deadline, rather than leave the seed without its Secret.
const replaceGrace = 5 * time.Second

func typeOf(secret object) string {
	text, _ := secret.Object["type"].(string)
	return cmp.Or(text, "Opaque")
}

// needsReplacement reports whether the API server would refuse to update one Secret to the other.
func needsReplacement(current, wanted object) bool {
	frozen := current.Object["immutable"] == true && !equality.Semantic.DeepEqual(current.Object["data"], wanted.Object["data"])
	return frozen || typeOf(current) != typeOf(wanted)
}

// replaceSecret deletes the old Secret only after the seed has said that it would take the new one.
func (v *visit) replaceSecret(ctx context.Context, c cluster, replacement change) (object, error) {
	old, next := replacement.before, secretKind.new(replacement.object.GetNamespace(), replacement.object.GetName())
	next.SetLabels(replacement.object.GetLabels())
	next.SetAnnotations(replacement.object.GetAnnotations())
	next.SetOwnerReferences(old.GetOwnerReferences())
	next.Object["type"] = typeOf(replacement.object)
	next.Object["data"] = replacement.object.Object["data"]

	// Authorization, admission and validation all come before "it exists already".
	_, err := c.apply(ctx, change{verb: dryRunCreate, kind: secretKind, object: next})
	if err != nil && !errors.Is(err, errStale) {
		return nil, fmt.Errorf("cannot %s on the seed, which is immutable or of another type: %w", replacement, err)
	}
	// Kubermatic's own first copy has no label. It is adopted as any copy is, by an update.
	if !isCopy(old) {
		adopted := old.DeepCopy()
		markAsCopy(adopted)
		if old, err = v.write(ctx, c, change{update, secretKind, adopted, old}); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), replaceGrace, fmt.Errorf("no answer within %s", replaceGrace))
	defer cancel()
	if _, err := v.write(ctx, c, change{verb: remove, kind: secretKind, object: old}); err != nil {
		return nil, err
	}
	return v.write(ctx, c, change{verb: create, kind: secretKind, object: next})
}
