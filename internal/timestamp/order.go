package timestamp

import (
	"math/bits"
	"strings"
)

// An Order is the sequence of day, month and year in a date such as 05/03/24.
type Order string

// The orders.
const (
	DMY Order = "dmy"
	MDY Order = "mdy"
	YMD Order = "ymd"
)

// Orders lists every Order.
var Orders = [...]Order{DMY, MDY, YMD}

// An OrderDetector finds the orders that fit all timestamps of a column.
type OrderDetector struct {
	// Separators has each Separator that occurred. It is empty if no timestamp needs an order.
	Separators string

	isExcluded              [len(Orders)]bool
	firstValues, lastValues uint64 // bit sets of the first and the last numbers
}

// Add takes one timestamp as evidence.
func (d *OrderDetector) Add(t Timestamp) {
	if t.Separator == 0 {
		return
	}
	if strings.IndexByte(d.Separators, t.Separator) < 0 {
		d.Separators += string(rune(t.Separator))
	}
	for i, order := range Orders {
		if !d.isExcluded[i] {
			_, ok := t.Resolve(order)
			d.isExcluded[i] = !ok
		}
	}
	d.firstValues |= 1 << (t.numbers[0].value % 64)
	d.lastValues |= 1 << (t.numbers[2].value % 64)
}

// ListOrders returns the orders in which every date exists, or just DMY if none needs an order.
//
// Nearly every date like 05/03/24 also exists as YMD. That order is therefore listed only if no
// other fits, if the last number takes more values than the first, as days do beside years, or if it
// is always 1, as in monthly data.
func (d *OrderDetector) ListOrders() (orders []Order) {
	if d.Separators == "" {
		return []Order{DMY}
	}
	mayEndInDay := bits.OnesCount64(d.lastValues) > bits.OnesCount64(d.firstValues) || d.lastValues == 1<<1
	for i, order := range Orders {
		if !d.isExcluded[i] && (order != YMD || orders == nil || mayEndInDay) {
			orders = append(orders, order)
		}
	}
	return orders
}
