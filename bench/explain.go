package main

import (
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mmp/mmp"
)

// timeExplanations times the contributions of the first test rows under default models, against
// TreeSHAP on LightGBM with its defaults. For letter, LightGBM explains every class and mmp one.
func timeExplanations(s *trial) {
	if !s.hasData() {
		return
	}
	s.roundCount = 2 // LightGBM takes seconds for letter
	for _, t := range tasks {
		work := t.name + ", 256 rows"
		if !s.isSelected(work) {
			continue
		}
		m := s.model(t)
		rows := listRawRows(m, s.table(t, "test"))
		explainer, err := m.NewExplainer(&mmp.ExplainOptions{SkipSlopes: true})
		must(err)
		s.compare(work, 0, func() {
			var workers errgroup.Group
			for thread := range s.threads {
				workers.Go(func() error {
					for i := thread; i < len(rows); i += s.threads {
						if _, err := explainer.Explain(rows[i]); err != nil {
							return fmt.Errorf("row %d: %w", i+1, err)
						}
					}
					return nil
				})
			}
			must(workers.Wait())
		}, s.newPythonBaseline("LightGBM", "prepare_tree_shap", s.path(t, "train"), s.path(t, "test"), t.target, t.kind, len(rows)))
	}
}
