package hook

import (
	"errors"
	"io"
	"log"
	"strconv"
	"strings"

	"gopkg.in/robfig/cron.v2"
)

// hasTimeZones reports whether the operator will find the time zones that this process finds.
// In a pod the two share an image. A workstation's zones say nothing about that image.
func hasTimeZones(getenv func(string) string) bool {
	return getenv("KUBERNETES_SERVICE_HOST") != "" || getenv("ZONEINFO") != ""
}

// parseCrontab uses the parser that the operators use.
func parseCrontab(text string, timeZones bool) (cron.Schedule, error) {
	if !timeZones && strings.HasPrefix(text, "TZ=") && !strings.HasPrefix(text, "TZ=UTC ") {
		return nil, errors.New("the operator's image has no time zones, so give the times in UTC without TZ=; " +
			"if your image has them, set ZONEINFO to their folder")
	}
	if !strings.HasPrefix(text, "@") {
		for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' || r > '~' }) {
			_, step, _ := strings.Cut(part, "/")
			// The parser loops forever on a step of zero.
			if n, err := strconv.Atoi(step); err == nil && n == 0 {
				return nil, errors.New("a step of 0 never advances")
			}
		}
	}
	// The parser also logs each error that it returns.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	return cron.Parse(text)
}
