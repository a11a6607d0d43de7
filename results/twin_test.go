package results

import "testing"

func smallTwin() *Twin {
	return &Twin{
		Server: "nginx", Method: MethodSwap, Listeners: []TwinListener{{Address: "[::]:443", TLS: true}}, Targets: []TwinTarget{{Listener: "[::]:443"}},
		Steps: []TwinStep{
			{Action: ActionStart, End: 1, Survey: []SurveyAnswer{{Listener: "[::]:443", Client: "classical", Certificate: Certificate{Key: "RSA 2048"}}}},
			{Action: ActionBaseline, Start: 2, End: 3, Load: &TwinLoad{Start: 2, End: 3}},
			{Action: ActionCheck, Start: 4, End: 5, MainPID: new(false)},
		},
	}
}

func TestATwinThatEndsEarlyIsReadBack(t *testing.T) {
	dir := t.TempDir()
	must(t, WriteTwin(dir, smallTwin()))
	got, err := ReadTwin(dir)
	must(t, err)
	wantSame(t, got, smallTwin())
}

func TestATwinWhosePartsDoNotFitIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*Twin){
		"`method`":                      func(w *Twin) { w.Method = "" },
		"`listeners[].address`":         func(w *Twin) { w.Listeners = append(w.Listeners, w.Listeners[0]) },
		"`targets[].listener`":          func(w *Twin) { w.Targets[0].Listener = "0.0.0.0:443" },
		"step 3, `action`":              func(w *Twin) { w.Steps[2].Action = ActionApply },
		"step 3, `start_ns`":            func(w *Twin) { w.Steps[2].Start = 2 },
		"step 3, `end_ns`":              func(w *Twin) { w.Steps[2].End = 0 },
		"step 3, `load`":                func(w *Twin) { w.Steps[2].Load = &TwinLoad{Start: 3, End: 5} },
		"step 1, `survey[].client`":     func(w *Twin) { w.Steps[0].Survey = append(w.Steps[0].Survey, w.Steps[0].Survey[0]) },
		"the trial, `survey[].listener": func(w *Twin) { w.Trial = &TwinStep{Survey: []SurveyAnswer{{Listener: "other"}}} },
		"`cpu`":                         func(w *Twin) { w.CPU = []CPUBlock{{Client: "classical", Time: -1}} },
	} {
		dir, twin := t.TempDir(), smallTwin()
		edit(twin)
		must(t, WriteTwin(dir, twin))
		_, err := ReadTwin(dir)
		wantError(t, err, want)
	}
}
