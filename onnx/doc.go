// Package onnx imports dense networks from ONNX files, and exports models as ONNX graphs.
//
// [Import] reads a multilayer perceptron as the converters of PyTorch, Keras and scikit-learn
// write it. Such a network is already a Min-Max-Plus network: ReLU, LeakyReLU and PReLU are
// max-plus rows, and a clip is a min and a max. Import evaluates the graph symbolically for one
// row, folds every scale and bias into the adjacent layers, and turns a final Softmax or Sigmoid
// into the model's classes. Any other operator causes an error that names it. Import reads no
// file outside the network's directory, and checks the sizes that a file declares against
// [MaxFileBytes] and the other limits before it allocates.
//
// [Export] writes a model, preprocessing included, in standard operators. Grouped and sparse
// layers are not made dense, and the memory that a row needs grows with the layers' widths, not
// with their weight counts.
package onnx
