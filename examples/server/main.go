// Command server answers a JSON record with a model's prediction.
//
//	go run ./examples/server model.mmp
//	curl localhost:8080 -d '{"income": 30000, "debt": 9000, "age": 41, "home": "owns"}'
package main

import (
	"encoding/json/v2"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/mmp/mmp"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: server MODEL")
	}
	m, err := mmp.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		var record map[string]any
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 1<<20), &record); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		p, err := m.PredictRecord(record)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, p)
	})
	log.Fatal(http.ListenAndServe("localhost:8080", nil))
}
