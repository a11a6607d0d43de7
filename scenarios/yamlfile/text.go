package yamlfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Read returns a file's content for Parse. It stops just past the size that
// Parse accepts, so an endless file costs nothing.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}

// decode gives the file as UTF-8 with LF line ends and plain spaces.
func (f *file) decode(data []byte) string {
	if len(data) > maxBytes {
		f.fail(start(), fmt.Sprintf("the file is larger than the limit of %d KiB (is it the right file?)", maxBytes>>10))
		return ""
	}
	if wide := wideEncoding(data); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	// No-break and zero-width spaces come with text pasted from a web page.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ").Replace(string(data))
	text = strings.TrimSuffix(text, "\x1a")
	at := start()
	for _, r := range text {
		if unprintable(r) {
			f.fail(at, fmt.Sprintf("control character %U (remove it; the file must be text)", r))
			return ""
		}
		if at.column++; r == '\n' {
			at = position{at.line + 1, 1}
		}
	}
	// Bytes of a legacy encoding are harmless in a comment; a value refuses them.
	lines := strings.Split(strings.ToValidUTF8(text, string(utf8.RuneError)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.Join(lines, "\n") + "\n"
}

func unprintable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// wideEncoding recognises UTF-16 and UTF-32 as YAML does: by the byte order
// mark, or by the zero bytes of a first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	switch {
	case len(data) < 4:
		return nil
	case data[0] == 0 && data[1] == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case data[0] == 0 || bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	case data[1] == 0 || bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)
	}
	return nil
}
