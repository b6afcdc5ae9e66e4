package data

// parseSpans writes each cell of a block to dst as a number, or NaN if it is not one.
func (d Decimal) parseSpans(dst []float64, block string, spans []Span) {
	point := byte('0') // matches no byte but a digit, so that DecimalUnknown takes only integers
	switch d {
	case DecimalPoint:
		point = '.'
	case DecimalComma:
		point = ','
	}
	for i := 0; i < len(spans); i++ {
		if spans[i].End-spans[i].Start <= 8 {
			i += parseWords(dst[i:], block, spans[i:], point)
		}
		if i < len(spans) {
			dst[i], _ = d.Parse(block[spans[i].Start:spans[i].End])
		}
	}
}

// parseWords parses cells until one is not a plain decimal of up to eight bytes, and returns their count.
//
// Each is parsed in a register. The lengths of a column's cells vary at random, so a loop over
// the bytes would mispredict a branch in most of them.
func parseWords(dst []float64, block string, spans []Span, point byte) int {
	dst = dst[:len(spans)]
	for i, span := range spans {
		length := uint64(span.End - span.Start)
		if length-1 >= 8 {
			return i
		}
		// Digits become their values, and the last goes to the top byte, with zeros before the first.
		text, shift := loadWord(block, span.Start)^'0'*byteOnes, (64-8*length)%64
		if word := text << shift; markNonDigits(word) == 0 {
			dst[i] = float64(combineDigits(word))
			continue
		}
		signMask := int64(text&0xff^('-'^'0')-1) >> 63
		word := text &^ uint64(signMask&0xff) << shift
		pointBit := markNonDigits(word)
		hasPoint := -pointBit >> 63
		integerMask := pointBit - hasPoint
		// Zeroing the decimal mark leaves any other byte that is not a digit nonzero.
		word ^= pointBit * uint64(point^'0')
		if pointBit&integerMask|word&(pointBit*0xff) != 0 || length+uint64(signMask) == hasPoint {
			return i
		}
		word += word & integerMask * 0xff // moves the integer part up to the fraction
		fractionCount := pointBit * 0x0706050403020100 >> 56
		dst[i] = float64(combineDigits(word)^signMask-signMask) / powersOfTen[fractionCount%8]
	}
	return len(spans)
}

const byteOnes = 0x0101010101010101

var powersOfTen = [8]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7}

// markNonDigits returns 1 in each byte of word that is above 9, and perhaps in the next if it is not ASCII.
func markNonDigits(word uint64) uint64 { return (word + (0x80-10)*byteOnes | word) >> 7 & byteOnes }

// combineDigits returns the number that has a decimal digit in each byte of word, the first in the lowest.
func combineDigits(word uint64) int64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}
