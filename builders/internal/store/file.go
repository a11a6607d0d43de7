package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/pqlab/pqlab/results"
)

// Identify returns a file's base name, size and hash.
func Identify(path string) (results.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return results.File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return results.File{Name: filepath.Base(path), Bytes: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

// Write fills the file at path from a reader.
func Write(path string, from io.Reader) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// Copy copies a file's contents.
func Copy(to, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return Write(to, file)
}

// ReadJSON decodes the file at path into value.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// WriteJSON replaces the file at path in one step.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return results.WriteFile(path, data)
}
