// Package rows is the noise model of a user's own data.
package rows
