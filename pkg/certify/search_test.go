package certify

import "testing"

// Reaches asks the problem's search alone whether the gap exceeds the given one, for dense scans.
func Reaches(t *testing.T, p Problem, gap float64) bool {
	t.Helper()
	task, err := newTask(p, Settings{Tol: 1e-4, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	ok, err := task.search.Reaches(t.Context(), task.setting, gap, task.options.Locating())
	if err != nil {
		t.Fatal(err)
	}
	return ok
}
