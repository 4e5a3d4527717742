package dense

import (
	"encoding/binary"
	"math"
)

// vector has unit length, so that a dot product is a cosine.
type vector []float32

const floatSize = 4

func (v vector) normalize() {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if length := math.Sqrt(squares); length > 0 {
		for i, x := range v {
			v[i] = float32(float64(x) / length)
		}
	}
}

func (v vector) encode() []byte {
	blob := make([]byte, 0, floatSize*len(v))
	for _, x := range v {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(x))
	}
	return blob
}

func decode(blob []byte) vector {
	v := make(vector, len(blob)/floatSize)
	for i := range v {
		v[i] = component(blob, i)
	}
	return v
}

// dot multiplies v by an encoded vector of the same size.
func (v vector) dot(blob []byte) float64 {
	var sum float32
	for i, x := range v {
		sum += x * component(blob, i)
	}
	return float64(sum)
}

func component(blob []byte, i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(blob[floatSize*i:]))
}

// mean returns the direction of the vectors that are not nil, or nil if all are.
func mean(vectors []vector) vector {
	var sum vector
	for _, v := range vectors {
		if sum == nil && v != nil {
			sum = make(vector, len(v))
		}
		for i := range min(len(v), len(sum)) {
			sum[i] += v[i]
		}
	}
	sum.normalize()
	return sum
}
