package audit

import (
	"strings"

	"github.com/mmp/mmp/internal/lazyregexp"
)

// The patterns match names that normalizeName has written.
var (
	idName = lazyregexp.New(`(^| )(id|uid|uuid|guid|no|nr|num|number|serial|key|code|ref|reference|seq|sequence)$|nummer$|^(id|no|nr|serial) |` +
		`^(ticket|invoice|order|record|case|receipt|transaction|txn|application|index|idx|row)$`)
	indexName = lazyregexp.New(`^(index|idx|row|unnamed \d+)$`)

	// An entityName is something that new rows are expected to have new instances of, and a
	// lookupName something that they share with the training rows. An assetName can be either.
	entityName = newEntityPattern(`customer|cust|client|user|member|subscriber|account|patient|subject|subj|participant|person|` +
		`employee|student|household|borrower|applicant|specimen|session|recording|trial|trip`)
	assetName     = newEntityPattern(`device|machine|engine|unit|sensor|vehicle|player|driver|speaker|animal`)
	recordingName = lazyregexp.New(`^(clip|take|run|file|filename|segment|series|experiment|repetition|rep|sample|window)$`)
	lookupName    = lazyregexp.New(`(^| )(store|shop|outlet|branch|site|station|location|zone|zip|zipcode|postal|postcode|area|district|` +
		`city|county|region|state|country|product|item|sku|brand|model|type|category|department|dept)( |$)`)

	clockName = lazyregexp.New(`^(t|ts|time|timestamp|time stamp|elapsed|elapsed time|uptime|clock|epoch|unix time|millis|micros|` +
		`ticks?|sample|frame|seconds|secs?|ms|us|date|datetime)( (s|sec|secs|seconds|ms|us|ns|min|utc))?$`)
	timeWord      = lazyregexp.New(`(^| )(time|timestamp|elapsed|uptime|zeit|temps|tiempo|tempo)( |$)`)
	timestampName = lazyregexp.New(`(^| )(t|ts|time|timestamp|date|datetime|epoch|created|updated|at|when)( |$)`)
	birthName     = lazyregexp.New(`birth|born|(^| )dob( |$)`)
	durationName  = lazyregexp.New(`(^| )(age|tenure|duration|years?|months?|weeks?|days?|hours?|minutes?|cycles?|rank)( |$)`)

	className = lazyregexp.New(`(^| )(class|classes|label|labels|category|type|code|id|cluster|digit|species)$`)
	countName = lazyregexp.New(`^(n|num|number|count) |(^| )(count|counts|quantity|qty)$`)

	wordBoundary = lazyregexp.New(`(\p{Ll})(\p{Lu})`)
	separators   = lazyregexp.New(`[^\pL\pN]+`)
)

// newEntityPattern matches one of the nouns alone, or followed by a word for an id.
func newEntityPattern(nouns string) *lazyregexp.Regexp {
	return lazyregexp.New(`^(` + nouns + `)$|(^| )(` + nouns + `) ?(id|uid|uuid|no|nr|num|number|key|code|ref|name)$`)
}

// normalizeName returns the words of a column name, in lower case with spaces between.
func normalizeName(name string) string {
	name = wordBoundary.ReplaceAllString(strings.ReplaceAll(name, "#", " no "), "$1 $2")
	return strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(name), " "))
}
