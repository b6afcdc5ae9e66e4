package files_test

import (
	"fmt"
	"log"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// The file has a title, semicolons and decimal commas.
func ExampleRead() {
	table, err := files.Read("testdata/sales.csv", files.Options{Note: func(warning string) { fmt.Println(warning) }})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Names())
	fmt.Println((&data.Target{Name: "price"}).Values(table))
	// Output:
	// testdata/sales.csv: the header is on line 3; the lines above it are skipped
	// testdata/sales.csv: numbers have decimal commas
	// [town size price]
	// [1200 560] <nil>
}

func ExampleStream() {
	rows := 0
	for table, err := range files.Stream("testdata/sales.csv", files.Options{}) {
		if err != nil {
			log.Fatal(err)
		}
		rows += table.Rows()
	}
	fmt.Println(rows)
	// Output: 2
}
