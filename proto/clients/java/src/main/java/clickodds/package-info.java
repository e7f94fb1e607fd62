/**
 * Sends events to a clickodds daemon, and gets click probabilities from it or inside this process.
 *
 * <p>A {@link clickodds.Producer} delivers each event exactly once. A {@link clickodds.Client} asks
 * the daemon for predictions, and a {@link clickodds.Model} gives the same ones without asking.
 *
 * <p>Features are a map from each field to its value: a text, a number or a boolean, a collection
 * or an array of those, or a map from values to amounts. A null or empty value is absent. Any other
 * type, and a number that is not finite, gives an {@link java.lang.IllegalArgumentException}.
 */
package clickodds;
