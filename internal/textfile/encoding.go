package textfile

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns data as valid text: UTF-8, unless a byte-order mark says UTF-16. The mark is dropped.
func Decode(data []byte) (string, error) {
	mark, codec := encodingOf(data)
	text, err := codec.NewDecoder().Bytes(data[len(mark):])
	return string(text), err
}

// EditBytes passes a file's text to change, and encodes the result as the file was encoded. Unlike
// [Decode], it leaves bytes that are not UTF-8 in the text, so that they survive.
func EditBytes(data []byte, change func(text string) (string, error)) ([]byte, error) {
	mark, codec := encodingOf(data)
	if codec == unicode.UTF8 {
		codec = encoding.Nop
	}
	encoded := data[len(mark):]
	text, err := codec.NewDecoder().Bytes(encoded)
	if err != nil {
		return nil, err
	}
	if again, err := codec.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, encoded) {
		return nil, errors.New("the file is damaged UTF-16, which a write would alter; save it as UTF-8")
	}
	changed, err := change(string(text))
	if err != nil {
		return nil, err
	}
	encoded, err = codec.NewEncoder().Bytes([]byte(changed))
	return append([]byte(mark), encoded...), err
}

func encodingOf(data []byte) (mark string, codec encoding.Encoding) {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return "\xef\xbb\xbf", unicode.UTF8
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return "", unicode.UTF8
}
