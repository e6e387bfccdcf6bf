package watch

import (
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

var errBrokenList = errors.New("it is cut off, or not JSON")

// splitList calls each with every item of a list as it arrives, and returns the list with a 0 in the place of each.
// A json.Decoder takes five times as long. The bytes of an item are used again for the next.
func splitList(body io.Reader, each func(item []byte)) (frame string, _ error) {
	var (
		outside, item       []byte
		depth               int
		inString, isEscaped bool
		inList, inItem      bool
	)
	for chunk := make([]byte, 64<<10); ; {
		count, err := body.Read(chunk)
		start := 0
		for i, c := range chunk[:count] {
			switch {
			case isEscaped:
				isEscaped = false
			case inString:
				isEscaped = c == '\\'
				inString = c != '"'
			case c == '"':
				inString = true
			case c == '{' || c == '[':
				depth++
				if depth == 2 {
					inList = c == '['
				}
				if depth == 3 && inList {
					outside = append(append(outside, chunk[start:i]...), '0')
					item, start, inItem = item[:0], i, true
				}
			case c == '}' || c == ']':
				depth--
				if depth == 2 && inItem {
					item, start, inItem = append(item, chunk[start:i+1]...), i+1, false
					if !gjson.ValidBytes(item) {
						return "", errBrokenList
					}
					each(item)
				}
			}
		}
		if inItem {
			item = append(item, chunk[start:count]...)
		} else {
			outside = append(outside, chunk[start:count]...)
		}
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return "", err
		case !gjson.ValidBytes(outside) || !gjson.GetBytes(outside, "items").Exists():
			return "", errBrokenList
		default:
			return string(outside), nil
		}
	}
}
