package main

import (
	"context"
	"math/rand/v2"
	"path/filepath"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/data/files"
)

// training times one epoch on MNIST. mmp's time is a complete call of Fit, which also
// rounds the weights, describes the columns and calibrates the model. The baselines
// only take steps, in floats.
func training(s *trial) {
	if !s.hasData() {
		return
	}
	images, valid := s.mnist("train"), s.mnist("t10k")
	const defaultLayers = "linear:256,max/2,linear:256,max/2,linear"
	for _, n := range []struct {
		name, layers string
		hasNoise     bool
	}{
		{"Type II", "linear:128,min:128,max", false},
		{"default form", defaultLayers, false},
		{"default form, noisy", defaultLayers, true},
	} {
		work, images, valid := "an epoch, "+n.name, images, valid
		if n.hasNoise && s.isSelected(work) {
			images, valid = addNoise(images, 1), addNoise(valid, 2)
		}
		s.compare(work, 0, func() { fitImages(images, valid, &mmp.FitOptions{Layers: n.layers}) },
			s.newPythonBaseline("PyTorch", "torch_epoch", n.layers, false), s.newPythonBaseline("torch.compile", "torch_epoch", n.layers, true))
	}
	// The set-up is mostly serial, so a longer run shows better what a second thread gains.
	s.compare("four epochs, default form", 0, func() { fitImages(images, valid, &mmp.FitOptions{Layers: defaultLayers, Epochs: 4}) })
}

// addNoise returns the images with uniform noise in each pixel, which leaves no background to skip.
func addNoise(images *data.Table, seed uint64) *data.Table {
	schema, _, err := data.Infer(images, data.InferOptions{Target: files.LabelColumn})
	must(err)
	rows, err := schema.Bind(images)
	must(err)
	labels, err := images.Column(files.LabelColumn)
	must(err)
	random, image := rand.New(rand.NewPCG(seed, 0)), make([]float64, rows.FieldCount())
	pixels := make([]uint8, 0, rows.Len()*len(image))
	for row := range rows.Len() {
		rows.Raw(image, row)
		for _, pixel := range image {
			pixels = append(pixels, uint8(0.75*pixel)+uint8(random.IntN(64)))
		}
	}
	return data.FromArray(pixels, images.Shape()...).With(labels)
}

func fitImages(images, valid *data.Table, o *mmp.FitOptions) *mmp.Model {
	o.Valid, o.Epochs, o.Batch = valid, max(o.Epochs, 1), 128
	m, err := mmp.Fit(context.Background(), images, files.LabelColumn, o)
	must(err)
	return m
}

func (s *trial) mnist(part string) *data.Table {
	prefix := filepath.Join(s.Data, "mnist", part)
	t, err := files.Read(prefix+"-images-idx3-ubyte.gz", files.Options{Labels: prefix + "-labels-idx1-ubyte.gz"})
	must(err)
	return t
}
