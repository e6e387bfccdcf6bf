package overlay

import (
	"math"
	"strconv"
	"strings"
)

// sameQuantity compares as the server does, which stores 0.5 as "500m" and "1024Mi" as "1Gi".
func sameQuantity(a, b any) bool {
	left, leftOK := quantity(a)
	right, rightOK := quantity(b)
	const roundingError = 1e-15
	return leftOK && rightOK && math.Abs(left-right) <= roundingError*math.Abs(left)
}

func quantity(value any) (float64, bool) {
	text, isText := value.(string)
	if !isText {
		number, isNumber := value.(float64)
		return number, isNumber
	}
	digits, isBinary := strings.CutSuffix(text, "i")
	scale := 1.0
	if last := len(digits) - 1; last > 0 {
		if power := strings.IndexByte("KMGTPE", digits[last]); isBinary && power >= 0 {
			scale = math.Ldexp(1, 10*(power+1))
			digits = digits[:last]
		} else if power := strings.IndexByte("num.kMGTPE", digits[last]); power >= 0 {
			digits = digits[:last] + "e" + strconv.Itoa(3*(power-3))
		}
	}
	number, err := strconv.ParseFloat(digits, 64)
	return number * scale, err == nil
}
