package topic

import "slices"

// labelled adds pairs of a name and a value to labels.
func labelled(labels map[string]string, pairs ...string) map[string]string {
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	return labels
}
