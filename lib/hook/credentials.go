package hook

import (
	"io"
	"strings"

	"github.com/hookset/hookset/lib/internal/core/fielddiff"
	"github.com/hookset/hookset/lib/internal/core/redact"
)

// mask stands for a credential in a log or an error.
const mask = fielddiff.Mask

// masker knows the credentials of the settings and of the snapshots.
func (out *Output) masker() *redact.Redactor {
	masker := &redact.Redactor{Mask: mask}
	out.settings.registerSecrets(masker)
	for _, snapshot := range out.in.context.snapshots {
		if snapshot.watch.policy().Guards() {
			snapshot.registerCredentials(masker)
		}
	}
	return masker
}

// sharedMasker must learn nothing more, since the calls of a Reconcile use it at the same time.
func (out *Output) sharedMasker() *redact.Redactor {
	out.in.learning.Do(func() { out.in.masker = out.masker() })
	return out.in.masker
}

// registerSecrets gives a Redactor the values of the Secret settings, and returns their placeholders by name.
func (s *Settings) registerSecrets(redactor *redact.Redactor) map[string]string {
	placeholders := map[string]string{}
	for _, setting := range s.own {
		if value := s.values[setting.Name]; setting.Secret && value != "" {
			placeholders[setting.Name] = redactor.LearnText(value)
		}
	}
	return placeholders
}

// hidingSecrets works before the settings are read, so that it covers every error.
func (p *process) hidingSecrets(stream io.Writer) io.Writer {
	var masker *redact.Redactor
	for _, setting := range p.hook.Settings {
		if !setting.Secret {
			continue
		}
		if masker == nil {
			masker = &redact.Redactor{Mask: mask}
		}
		masker.LearnText(strings.TrimSpace(p.getenv(setting.Name)))
	}
	if masker == nil {
		return stream
	}
	return maskedWriter{stream, masker}
}

// A maskedWriter must get whole lines, as it does from slog and fmt.
type maskedWriter struct {
	stream io.Writer
	masker *redact.Redactor
}

func (w maskedWriter) Write(lines []byte) (int, error) {
	_, err := io.WriteString(w.stream, w.masker.Sweep(string(lines)))
	return len(lines), err
}
