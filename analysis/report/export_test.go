package report

// Summarise lets a test skip the charts, which take most of a small report's time.
var Summarise = summarise
