package operator

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// quotedValue matches the start of a validation error up to the end of its value, which is a text or a structure.
var quotedValue = regexp.MustCompile(`(?s)^(\w+ value): (?:"(?:[^"\\]|\\.)*"|[\w.*]*[\[{].*[\]}])`)

// withoutValues words an answer for an Event. Any kind may hold a credential, and more people may read Events than that kind.
func withoutValues(status metav1.Status) string {
	message := status.Message
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			message = strings.ReplaceAll(message, cause.Message, quotedValue.ReplaceAllString(cause.Message, "$1"))
		}
	}
	return message
}

var (
	// plainAnswer matches those that the server words without a look at the object's content.
	plainAnswer = regexp.MustCompile(`^(secrets|namespaces) "[^"]*" (not found$|already exists$|is forbidden: (User "|exceeded quota: |unable to create new content ))` +
		`|^secrets is forbidden: User "|^Operation cannot be fulfilled on secrets "[^"]*": the object has been modified`)
	admissionRefuser = regexp.MustCompile(`^admission webhook "[^"]*"|^secrets "[^"]*" is forbidden: ValidatingAdmissionPolicy '[^']*'`)
)

// withoutSecretData words an answer about a Secret. Validation, a policy or a webhook can quote any of its values.
func withoutSecretData(status metav1.Status) string {
	if plainAnswer.MatchString(status.Message) {
		return status.Message
	}
	parts := []string{cmp.Or(admissionRefuser.FindString(status.Message), string(status.Reason), fmt.Sprint("status ", status.Code))}
	if status.Details != nil && parts[0] == string(metav1.StatusReasonInvalid) {
		for _, cause := range status.Details.Causes {
			problem, _, _ := strings.Cut(cause.Message, ":") // the value follows
			parts = append(parts, cause.Field+": "+problem)
		}
	}
	return strings.Join(parts, ", ") + "; the rest is withheld, since it can quote the Secret"
}
