package clickodds;

import java.util.List;

/**
 * A probability, and the parts of its logit.
 *
 * @param q the probability in traffic that keeps 1 in r non-clicks
 * @param contributions the largest first
 */
public record Explanation(
    double p,
    double q,
    double r,
    double bias,
    List<Contribution> contributions,
    long modelVersion,
    boolean warm) {

  /** What one feature adds to the logit: its weight times x. */
  public record Contribution(
      String field, String value, double x, double weight, double contribution) {}
}
