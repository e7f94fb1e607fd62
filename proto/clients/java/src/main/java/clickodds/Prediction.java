package clickodds;

/**
 * One probability for each ad, all from one version of the model.
 *
 * @param warm false while the model has seen too few clicks to bid on
 * @param logitSd how unsure each logit is, or null if that was not asked for
 */
public record Prediction(double[] p, long modelVersion, boolean warm, double[] logitSd) {}
