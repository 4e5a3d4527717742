// Package hosted tests the hosted sources, dense retrieval and signing in through the built
// binary, against the fakes in package sources.
package hosted
