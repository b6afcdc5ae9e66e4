package data

import "sync"

// A textCache is a direct-mapped cache of a value for each distinct cell of a block of text. A
// hit on up to 16 bytes has no loop and no branch on the length, and takes a fifth of the time of a map.
type textCache struct {
	block      string
	slots      [1 << cacheSlotBits]uint16 // indexes into entries; 0 for none
	entries    [1024]cacheEntry           // the first is shared by all texts that do not fit
	entryCount int
}

const cacheSlotBits = 12

type cacheEntry struct {
	head, tail    uint64 // the first and last eight bytes of the text
	start, length uint32
	value         uint64
}

var textCaches = sync.Pool{New: func() any { return new(textCache) }}

// acquireTextCache returns an empty cache for a block that ends in blockPadding.
func acquireTextCache(block string) *textCache {
	c := textCaches.Get().(*textCache)
	clear(c.slots[:])
	c.block, c.entryCount = block, 1
	return c
}

func (c *textCache) release() {
	c.block = ""
	textCaches.Put(c)
}

// find returns the address of the value for a cell. Unless isCached is set, the caller must store the value.
func (c *textCache) find(span Span) (value *uint64, isCached bool) {
	length := span.End - span.Start
	wordLength := min(length, 8)
	mask := lowByteMasks[wordLength]
	head, tail := loadWord(c.block, span.Start)&mask, loadWord(c.block, span.End-wordLength)&mask
	slot := &c.slots[(head*0x9e3779b97f4a7c15+(tail+uint64(length))*0xc2b2ae3d27d4eb4f)>>(64-cacheSlotBits)]
	entry := &c.entries[int(*slot)%len(c.entries)]
	if *slot != 0 && entry.head == head && entry.tail == tail && entry.length == length &&
		(length <= 16 || c.block[entry.start:][:length] == c.block[span.Start:span.End]) {
		return &entry.value, true
	}
	if *slot == 0 && c.entryCount < len(c.entries) {
		*slot, entry = uint16(c.entryCount), &c.entries[c.entryCount]
		c.entryCount++
	}
	entry.head, entry.tail, entry.start, entry.length = head, tail, span.Start, length
	return &entry.value, false
}

var lowByteMasks = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}
