// Package recipes holds, as tests, the code that the README and the pages under docs/ show.
package recipes
